{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "touchline.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "touchline.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ prepend .Values.networkPolicy.from (dict "podSelector" dict) | toJson }}
      ports: [{ port: 7420 }, { port: 7421 }]
  egress:
    # A node's own resolver is link-local, and some network plugins count the API server as neither pod nor address.
    - ports: [{ port: 53, protocol: UDP }, { port: 53 }, { port: 443 }, { port: 6443 }]
    - to:
        - namespaceSelector: {}
        {{- if .Values.network.link_local }}
        - ipBlock: { cidr: 0.0.0.0/0 }
        - ipBlock: { cidr: "::/0" }
        {{- else }}
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16, 100.100.100.200/32] }
        - ipBlock: { cidr: "::/0", except: ["fe80::/10", "fd00:ec2::254/128"] }
        {{- end }}
{{- end }}
