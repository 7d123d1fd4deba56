# Two host names, each with a layer 4 balancer of the cloud's. The servers end TLS.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
configMapGenerator:
  # The names on the certificate. A Service's own name would not pass for them.
  - name: outcry-urls
    behavior: merge
    literals: ["GATEWAY_URL=https://live.example.com", "API_URL=https://api.example.com"]
patches:
  - target: { kind: Service }
    patch: |
      - { op: add, path: /spec/type, value: LoadBalancer }
      # No hop through another node, which would replace the client's address with its own.
      - { op: add, path: /spec/externalTrafficPolicy, value: Local }
      - { op: replace, path: /spec/ports, value: [{ name: https, port: 443, targetPort: http }] }
  - target: { kind: Deployment }
    patch: |
      - op: add
        path: /spec/template/spec/volumes
        value: [{ name: tls, secret: { secretName: outcry-tls, defaultMode: 0440 } }]
      # Gives the key to the server's group.
      - { op: add, path: /spec/template/spec/securityContext, value: { fsGroup: 65532 } }
      # With a subPath, a renewed Secret would never arrive.
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts
        value: [{ name: tls, mountPath: /etc/outcry/tls, readOnly: true }]
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: OUTCRY_TLS_CERTIFICATE, value: /etc/outcry/tls/tls.crt }
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: OUTCRY_TLS_KEY, value: /etc/outcry/tls/tls.key }
      # The balancer learns by its own health checks that a node has lost its pod. The pod serves until it has.
      - { op: replace, path: /spec/template/spec/containers/0/lifecycle/preStop/sleep/seconds, value: 30 }
      - { op: replace, path: /spec/template/spec/terminationGracePeriodSeconds, value: 60 }
  - target: { kind: Deployment, name: outcry-gateway }
    patch: |
      # For a certificate that no public authority has signed.
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: OUTCRY_API_CA_FILE, value: /etc/outcry/tls/tls.crt }
      # Over the pause and the drain, so that one gateway's watchers still move at a time.
      - { op: replace, path: /spec/minReadySeconds, value: 50 }
