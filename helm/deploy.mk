IMAGE ?= rrm-xapp:$(shell sed -n 's/^appVersion: "\(.*\)"/\1/p' helm/rrm-xapp/Chart.yaml)
CONTAINER_TOOL ?= docker

.PHONY: image descriptors test-faults test-deploy test-cluster

image: ## Build the container image; IMAGE names it and BUILD_ARGS passes options
	$(CONTAINER_TOOL) build $(BUILD_ARGS) --tag $(IMAGE) .

descriptors: .venv/run ## Regenerate descriptors/ and the chart's schema from the settings
	$(BIN)/python -m descriptors.generate

test-faults: .venv/dev ## Break the xApp, Redis and the platform, on real processes
	$(BIN)/pytest tests/faults

test-deploy: .venv/dev ## Check chart, dashboard and alerts on a real API server and Prometheus
	$(BIN)/pytest tests/deploy

test-cluster: ## As root: build the image and run the chart on a throwaway Kubernetes node
	tests/deploy/cluster/run.sh
