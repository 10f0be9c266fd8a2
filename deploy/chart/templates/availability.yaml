apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "touchline.selector" . | nindent 6 }}
      app.kubernetes.io/component: service
{{- if .Values.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: StatefulSet, name: {{ include "touchline.name" . }} }
  {{- with .Values.autoscaling }}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    {{- with .cpuUtilization }}
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ . }} }
    {{- end }}
    {{- with .queueLength }}
    - type: Pods
      pods:
        # More replicas bring no more phones.
        metric:
          name: touchline_queue_length
          selector:
            matchLabels: { for: seat }
        target: { type: AverageValue, averageValue: {{ quote . }} }
    {{- end }}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: {{ int .scaleDownSeconds }}
      policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
  {{- end }}
{{- end }}
