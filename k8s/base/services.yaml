apiVersion: v1
kind: Service
metadata: {name: gardenpath}
spec:
  selector: {app: gardenpath-proxy}
  ports: [{name: users, port: 8443}, {name: studies, port: 8080}]
---
# Headless, so that the proxy sees each replica.
apiVersion: v1
kind: Service
metadata: {name: gardenpath-trainer}
spec:
  clusterIP: None
  selector: {app: gardenpath-trainer}
  ports: [{name: grpc, port: 50051}, {name: metrics, port: 9090}]
---
apiVersion: v1
kind: Service
metadata: {name: gardenpath-scorer}
spec:
  clusterIP: None
  selector: {app: gardenpath-scorer}
  ports: [{name: grpc, port: 50051}, {name: metrics, port: 9090}, {name: http, port: 8000}]
---
apiVersion: v1
kind: Service
metadata: {name: gardenpath-priming}
spec:
  clusterIP: None
  selector: {app: gardenpath-priming}
  ports: [{name: grpc, port: 50051}, {name: metrics, port: 9090}]
---
apiVersion: v1
kind: Service
metadata: {name: gardenpath-stats}
spec:
  clusterIP: None
  selector: {app: gardenpath-stats}
  ports: [{name: grpc, port: 50051}, {name: metrics, port: 9090}]
---
apiVersion: v1
kind: Service
metadata: {name: gardenpath-minio, labels: {gardenpath/part: minio}}
spec:
  selector: {app: gardenpath-minio}
  ports: [{port: 9000}]
