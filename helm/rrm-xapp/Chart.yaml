apiVersion: v2
name: rrm-xapp
description: O-RAN near-RT RIC xApp for interference management and URLLC slicing
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [o-ran, ric, xapp]
