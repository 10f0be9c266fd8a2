{{/* Short enough for the names of pods and of their revisions. */}}
{{- define "touchline.name" -}}
{{- ternary .Release.Name (printf "%s-touchline" .Release.Name) (contains "touchline" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "touchline.selector" -}}
app.kubernetes.io/name: touchline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes the root, and what follows the name. */}}
{{- define "touchline.metadata" -}}
{{- $root := first . -}}
name: {{ include "touchline.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "touchline.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end -}}

{{- define "touchline.scheme" -}}
{{- if .Values.tls.secretName }}https{{ else }}http{{ end -}}
{{- end -}}

{{- define "touchline.url" -}}
{{ include "touchline.scheme" . }}://{{ include "touchline.name" . }}.{{ .Release.Namespace }}.svc:7420
{{- end -}}

{{/* Takes the root, and the path of a seccomp profile or nothing. */}}
{{- define "touchline.pod" -}}
{{- $values := (first .).Values -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  {{- with last . }}
  seccompProfile: { type: Localhost, localhostProfile: {{ quote . }} }
  {{- else }}
  seccompProfile: { type: RuntimeDefault }
  {{- end }}
{{- end -}}

{{- define "touchline.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end -}}

{{/* Takes a table's name, and its entries. JSON spells texts, numbers and lists as TOML does. */}}
{{- define "touchline.table" }}
[{{ first . }}]
{{- range $key, $value := last . }}
{{ $key }} = {{ toJson $value }}
{{- end }}
{{ end -}}

{{- define "touchline.toml" -}}
{{- include "touchline.table" (list "farm" (merge (deepCopy .Values.farm) (dict "public_url" (include "touchline.url" .)))) }}
{{- include "touchline.table" (list "network" .Values.network) }}
{{- $webdriver := deepCopy .Values.webdriver }}
{{- if not (hasKey $webdriver "local_browsers") }}
{{- $_ := set $webdriver "local_browsers" (empty .Values.tokens.named) }}
{{- end }}
{{- include "touchline.table" (list "webdriver" $webdriver) }}
{{- range $name, $token := .Values.tokens.named }}
{{- include "touchline.table" (list (print "tokens." (toJson $name)) (merge (dict "token_file" (print "/var/run/touchline/tokens/" $name)) (default dict $token))) }}
{{- end }}
{{ .Values.config }}
{{- end -}}
