image:
  # Built from deploy/Dockerfile, and pushed to a registry of yours.
  repository: touchline
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Unless autoscaling is on.
replicas: 3
# Of each replica, besides sessions on the pools' devices. Allow about 300 MiB of memory for each.
maxSessions: 12
# How long a silent replica keeps its pools.
leaseSeconds: 15
# How long a replica that is asked to end lets its sessions and runs go on.
graceSeconds: 600

tokens:
  # A Secret of yours. Its key "service" is the replicas' own token, and each named token is the key of that name.
  secretName: touchline-tokens
  # Such as: { checkout: { role: user, max_sessions: 20 }, prometheus: { role: viewer } }
  named: {}

# These three are the tables of touchline.toml.
network:
  # In a pod, loopback has only the service itself and other sessions' drivers.
  deny: [127.0.0.0/8, "::1"]
# public_url is the Service's, unless it is set here.
farm: {}
# With named tokens, local_browsers is false unless it is set here: a WebDriver client can have a browser in the pod
# read any file there, and so the other tokens.
webdriver: {}
# The rest of that file, in TOML: pools and remote browsers. See examples/.
config: ""

# More names of the service, such as that of an Ingress.
hosts: []
# More flags of `touchline serve`, and more variables, such as OTEL_EXPORTER_OTLP_ENDPOINT.
args: []
env: []

tls:
  # A Secret with tls.crt, tls.key and ca.crt. The certificate is for the Service's names and for
  # *.RELEASE-peers.NAMESPACE.svc, and for use by both servers and clients.
  secretName: ""
  mutual: false

chromium:
  # Its sandbox needs user namespaces, which the RuntimeDefault profile forbids. Name a profile on the nodes that
  # allows them to turn the sandbox on.
  seccompProfile: ""

resources:
  requests: { cpu: "2", memory: 4Gi }
  limits: { memory: 4Gi }
sharedMemory: 1Gi
# For browsers' profiles, downloads, uploads and staged apps.
scratchSize: 20Gi

traces:
  volumeSize: 20Gi
  # Empty: the cluster's default.
  storageClass: ""
  # What is kept on each volume, besides pinned traces.
  mib: 16384
  days: 14

service:
  type: ClusterIP
  annotations: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []

networkPolicy:
  enabled: true
  # Who may call the service and the gateway, besides the pods of this namespace. Appium's nodes fetch apps from it.
  from: []

disruptionBudget:
  maxUnavailable: 1

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Per cent of the requested CPU. 0 leaves it out.
  cpuUtilization: 70
  # Requests that wait for a browser, for each replica. It needs an adapter that serves touchline_queue_length as a
  # custom metric. 0 leaves it out.
  queueLength: 0
  # A replica's traces cannot be opened while it is scaled away.
  scaleDownSeconds: 3600

gateway:
  # It speaks plain HTTP, and needs only a token even with tls.mutual.
  enabled: true
  args: []
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 512Mi }
