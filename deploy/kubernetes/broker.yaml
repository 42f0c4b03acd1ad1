# Needs the ConfigMap federant-setup and the Secrets federant-token-keys and federant-tls: see docs/deploy.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: federant
  annotations:
    iam.gke.io/gcp-service-account: federant@PROJECT.iam.gserviceaccount.com
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: federant
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels: {app: federant}
  template:
    metadata:
      labels: {app: federant}
    spec:
      serviceAccountName: federant
      # Their variables, such as FEDERANT_PORT, would mix with the broker's own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: federant}
      containers:
        - name: federant
          image: federant
          args:
            - serve
            - /etc/federant/setup/federant.yaml
            - --listen=0.0.0.0:8443
            - --metrics-listen=0.0.0.0:9090
            - --tls-cert=/etc/federant/tls/tls.crt
            - --tls-key=/etc/federant/tls/tls.key
          env:
            - name: FEDERANT_TOKEN_KEYS
              valueFrom:
                secretKeyRef: {name: federant-token-keys, key: keys}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            # It may have to log in to Google first.
            timeoutSeconds: 8
          livenessProbe:
            httpGet: {path: /health, port: https, scheme: HTTPS}
          lifecycle:
            # Time for the Service to stop sending new connections.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: setup, mountPath: /etc/federant/setup, readOnly: true}
            - {name: tls, mountPath: /etc/federant/tls, readOnly: true}
      volumes:
        - name: setup
          configMap: {name: federant-setup}
        - name: tls
          secret: {secretName: federant-tls}
---
apiVersion: v1
kind: Service
metadata:
  name: federant
spec:
  selector: {app: federant}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: federant
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: federant}
