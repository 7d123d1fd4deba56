# The servers, with no way in from outside: use ../direct or ../ingress.
# Postgres, Redis, the Secret `outcry` and the certificate `outcry-tls` are yours to provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml, gateway-scaling.yaml, bid-api.yaml]
components: [../pods]
configMapGenerator:
  # Where gateways and the load test find the servers. The load test is applied apart, so the name must not change.
  - name: outcry-urls
    literals: ["GATEWAY_URL=http://outcry-gateway:8080", "API_URL=http://outcry-bid-api:8081"]
    options: { disableNameSuffixHash: true }
