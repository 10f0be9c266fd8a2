{{- if .Values.gateway.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "touchline.metadata" (list . "-gateway") | nindent 2 }}
spec:
  # An MCP connection lives in one gateway's memory.
  replicas: 1
  selector:
    matchLabels:
      {{- include "touchline.selector" . | nindent 6 }}
      app.kubernetes.io/component: gateway
  template:
    metadata:
      labels:
        {{- include "touchline.selector" . | nindent 8 }}
        app.kubernetes.io/component: gateway
    spec:
      {{- include "touchline.pod" (list . "") | nindent 6 }}
      # It has no token of its own: each agent's is passed on.
      automountServiceAccountToken: false
      containers:
        - name: gateway
          {{- include "touchline.container" . | nindent 10 }}
          args: {{ concat (list "touchline-mcp" "--http=0.0.0.0:7421") .Values.gateway.args | toJson }}
          env:
            - { name: TOUCHLINE_URL, value: {{ include "touchline.url" . | quote }} }
            {{- if .Values.tls.secretName }}
            - { name: TOUCHLINE_TLS_CA, value: /var/run/touchline/tls/ca.crt }
            {{- end }}
            {{- if .Values.tls.mutual }}
            - { name: TOUCHLINE_TLS_CERT, value: /var/run/touchline/tls/tls.crt }
            - { name: TOUCHLINE_TLS_KEY, value: /var/run/touchline/tls/tls.key }
            {{- end }}
          ports:
            - { name: mcp, containerPort: 7421 }
          livenessProbe:
            httpGet: { path: /healthz, port: mcp }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /healthz, port: mcp }
          resources: {{ toJson .Values.gateway.resources }}
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
            {{- if .Values.tls.secretName }}
            - { name: tls, mountPath: /var/run/touchline/tls, readOnly: true }
            {{- end }}
      volumes:
        - name: scratch
          emptyDir: {}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "touchline.metadata" (list . "-gateway") | nindent 2 }}
spec:
  selector:
    {{- include "touchline.selector" . | nindent 4 }}
    app.kubernetes.io/component: gateway
  ports:
    - { name: http-mcp, port: 7421, targetPort: mcp }
{{- end }}
