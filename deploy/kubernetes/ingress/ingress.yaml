# The controller must pass WebSockets, and allow a stream more than 25 seconds of silence.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: outcry
spec:
  tls: [{ hosts: [auctions.example.com], secretName: outcry-tls }]
  rules:
    - host: auctions.example.com
      http:
        paths:
          - { path: /v1/ws, pathType: Exact, backend: &gateway { service: { name: outcry-gateway, port: { name: http } } } }
          - { path: /v1/sse, pathType: Exact, backend: *gateway }
          - { path: /v1/poll, pathType: Exact, backend: *gateway }
          - { path: /v1/time, pathType: Exact, backend: *gateway }
          - { path: /client, pathType: Prefix, backend: *gateway }
          - { path: /, pathType: Prefix, backend: { service: { name: outcry-bid-api, port: { name: http } } } }
