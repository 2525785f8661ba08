# Only the trainer talks to Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata: {name: gardenpath-trainer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gardenpath-trainer}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete, get, list]}
  - {apiGroups: [batch], resources: [cronjobs], resourceNames: [gardenpath-sweep, gardenpath-study], verbs: [get]}
  # To explain why a Job waits or failed.
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gardenpath-trainer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gardenpath-trainer}
subjects: [{kind: ServiceAccount, name: gardenpath-trainer}]
