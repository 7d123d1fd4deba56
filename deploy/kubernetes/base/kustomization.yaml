# Postgres, Redis, the Secret `outcry` and the certificate `outcry-tls` are yours to provide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml, gateway-scaling.yaml, bid-api.yaml, ingress.yaml]
components: [../pods]
