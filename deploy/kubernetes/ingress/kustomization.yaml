# One host name, with TLS ended at your ingress controller.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, ingress.yaml]
