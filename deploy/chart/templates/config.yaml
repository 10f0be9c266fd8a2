apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
data:
  touchline.toml: |
    {{- include "touchline.toml" . | trim | nindent 4 }}
