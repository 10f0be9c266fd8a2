apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
rules:
  # One Lease for each replica, and one for each pool. RBAC cannot limit create and list by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "touchline.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "touchline.name" . }}
    namespace: {{ .Release.Namespace | quote }}
