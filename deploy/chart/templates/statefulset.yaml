{{- $name := include "touchline.name" . -}}
{{- $scheme := include "touchline.scheme" . -}}
{{- $namespace := .Release.Namespace -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
spec:
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "touchline.selector" . | nindent 6 }}
      app.kubernetes.io/component: service
  template:
    metadata:
      labels:
        {{- include "touchline.selector" . | nindent 8 }}
        app.kubernetes.io/component: service
      annotations:
        # The rest of the file is taken while the service runs.
        checksum/network: {{ toJson .Values.network | sha256sum }}
        {{- range $key, $value := .Values.podAnnotations }}
        {{ $key }}: {{ quote $value }}
        {{- end }}
    spec:
      {{- include "touchline.pod" (list . .Values.chromium.seccompProfile) | nindent 6 }}
      serviceAccountName: {{ $name }}
      # After the grace time, traces are written and the pools handed over.
      terminationGracePeriodSeconds: {{ add .Values.graceSeconds 45 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "touchline.selector" . | nindent 14 }}
              app.kubernetes.io/component: service
      containers:
        - name: touchline
          {{- include "touchline.container" . | nindent 10 }}
          args:
            - touchline
            - serve
            - --listen=0.0.0.0:7420
            - --config=/etc/touchline/touchline.toml
            - --cluster={{ $name }}
            - --replica=$(POD_NAME)
            - --advertise={{ $scheme }}://$(POD_NAME).{{ $name }}-peers.{{ $namespace }}.svc:7420
            - --lease-seconds={{ int .Values.leaseSeconds }}
            - --grace-seconds={{ int .Values.graceSeconds }}
            - --max-sessions={{ int .Values.maxSessions }}
            - --trace-mib={{ int .Values.traces.mib }}
            - --trace-days={{ int .Values.traces.days }}
            - --allow-host={{ $name }},{{ $name }}.{{ $namespace }},{{ $name }}.{{ $namespace }}.svc,{{ $name }}.{{ $namespace }}.svc.cluster.local
            {{- range .Values.hosts }}
            - {{ print "--allow-host=" . | quote }}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --tls-cert=/var/run/touchline/tls/tls.crt
            - --tls-key=/var/run/touchline/tls/tls.key
            - --tls-ca=/var/run/touchline/tls/ca.crt
            {{- end }}
            {{- if .Values.tls.mutual }}
            {{- $_ := required "tls.mutual needs tls.secretName" .Values.tls.secretName }}
            - --mutual-tls
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: TOUCHLINE_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.tokens.secretName }}, key: service }
            - name: TOUCHLINE_CHROMIUM_SANDBOX
              value: {{ not (empty .Values.chromium.seccompProfile) | quote }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: api, containerPort: 7420 }
          startupProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ upper $scheme }} }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ upper $scheme }} }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: api, scheme: {{ upper $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Until the Service has stopped sending new connections.
            preStop:
              exec: { command: [sleep, "5"] }
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/touchline, readOnly: true }
            - { name: tokens, mountPath: /var/run/touchline/tokens, readOnly: true }
            {{- if .Values.tls.secretName }}
            - { name: tls, mountPath: /var/run/touchline/tls, readOnly: true }
            {{- end }}
            - { name: scratch, mountPath: /tmp }
            - { name: home, mountPath: /home/touchline }
            - { name: shared-memory, mountPath: /dev/shm }
      volumes:
        - name: config
          configMap: { name: {{ $name }} }
        - name: tokens
          secret: { secretName: {{ quote .Values.tokens.secretName }} }
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        {{- end }}
        - name: scratch
          emptyDir: { sizeLimit: {{ .Values.scratchSize }} }
        - name: home
          emptyDir: {}
        - name: shared-memory
          emptyDir: { medium: Memory, sizeLimit: {{ .Values.sharedMemory }} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.traces.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.traces.volumeSize }} }
