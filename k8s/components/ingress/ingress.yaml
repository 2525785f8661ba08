# TLS passes through to the proxy. Put in your host; other controllers than these two have their own annotation.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gardenpath
  annotations:
    nginx.ingress.kubernetes.io/ssl-passthrough: "true"
    haproxy.org/ssl-passthrough: "true"
spec:
  rules:
    - host: gardenpath.example.edu
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: gardenpath, port: {number: 8443}}}}]
