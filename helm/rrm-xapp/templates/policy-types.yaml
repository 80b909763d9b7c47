{{- $name := include "rrm.name" . -}}
{{- if and .Values.registerPolicyTypes (include "rrm.settings" . | fromJson).a1_mediator_url }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-policy-types
  labels: {{- include "rrm.labels" (list . "policy-types") | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 4
  # Helm does not remove a failed hook on uninstall.
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {{- include "rrm.labels" (list . "policy-types") | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "rrm.pod" . | nindent 6 }}
      containers:
        - name: register
          {{- include "rrm.image" . | nindent 10 }}
          {{- include "rrm.container" . | nindent 10 }}
          command: [xapp, policy, register]
          envFrom:
            - configMapRef: {name: {{ $name }}-environment}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: settings, mountPath: /opt/ric/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: {{ $name }}-settings}}
        - {name: tmp, emptyDir: {}}
{{- end }}
