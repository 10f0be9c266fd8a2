apiVersion: v1
kind: Service
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "touchline.selector" . | nindent 4 }}
    app.kubernetes.io/component: service
  ports:
    # One port has gRPC, HTTP/1.1 and WebSockets, so a mesh should pass it on as it is.
    - { name: tcp-api, port: 7420, targetPort: api }
---
apiVersion: v1
kind: Service
metadata:
  {{- include "touchline.metadata" (list . "-peers") | nindent 2 }}
spec:
  clusterIP: None
  # A replica that is draining still has sessions.
  publishNotReadyAddresses: true
  selector:
    {{- include "touchline.selector" . | nindent 4 }}
    app.kubernetes.io/component: service
  ports:
    - { name: tcp-api, port: 7420, targetPort: api }
