apiVersion: v2
name: touchline
description: One service that drives browsers and phones for tests and agents
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
