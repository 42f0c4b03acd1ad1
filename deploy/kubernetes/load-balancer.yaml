# The way in for callers outside the cluster. It is public, so it is applied on its own.
apiVersion: v1
kind: Service
metadata:
  name: federant-public
spec:
  # It passes TCP through, so TLS ends at the broker, as X.509 providers need.
  type: LoadBalancer
  # Otherwise the broker would see a node's address in place of each caller's.
  externalTrafficPolicy: Local
  selector: {app: federant}
  ports:
    - {name: https, port: 443, targetPort: https}
