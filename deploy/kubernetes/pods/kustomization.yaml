# What every Outcry pod has in common.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: outcry
    newTag: 0.1.0
patches:
  - target: { kind: Deployment|Job }
    patch: |
      - op: add
        path: /spec/template/spec/automountServiceAccountToken
        value: false
      # A Service named outcry-… would otherwise set OUTCRY_… variables.
      - op: add
        path: /spec/template/spec/enableServiceLinks
        value: false
      - op: add
        path: /spec/template/spec/containers/0/securityContext
        value:
          runAsNonRoot: true
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: { drop: [ALL] }
          # This usually forbids io_uring, and a gateway then writes with send().
          seccompProfile: { type: RuntimeDefault }
