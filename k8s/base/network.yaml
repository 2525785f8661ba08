# Nothing reaches these pods but what is listed. Where they may connect to depends on the site, and is left open.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gardenpath-closed}
spec:
  podSelector: {matchExpressions: [{key: gardenpath/role, operator: Exists}]}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gardenpath-proxy}
spec:
  podSelector: {matchLabels: {app: gardenpath-proxy}}
  ingress:
    - ports: [{port: 8443}]
    - ports: [{port: 8080}]
      from: [{podSelector: {matchLabels: {gardenpath/role: study}}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gardenpath-services}
spec:
  podSelector: {matchLabels: {gardenpath/role: service}}
  ingress:
    - ports: [{port: 50051}, {port: 8000}]
      from: [{podSelector: {matchLabels: {app: gardenpath-proxy}}}]
    - ports: [{port: 9090}]
      from: [{namespaceSelector: {}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gardenpath-minio, labels: {gardenpath/part: minio}}
spec:
  podSelector: {matchLabels: {app: gardenpath-minio}}
  ingress:
    - ports: [{port: 9000}]
      from: [{podSelector: {matchExpressions: [{key: gardenpath/role, operator: Exists}]}}]
