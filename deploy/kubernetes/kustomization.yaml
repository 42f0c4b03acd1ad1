apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - broker.yaml
images:
  - name: federant
    newName: registry.example/federant
    newTag: 0.2.0
