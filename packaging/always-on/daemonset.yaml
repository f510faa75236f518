# Set the image, the device and node_exporter's folder. Then label the nodes:
#   kubectl label node NODE rdmadump=watch
apiVersion: v1
kind: Namespace
metadata:
  name: rdmadump
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmadump
  namespace: rdmadump
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rdmadump
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rdmadump
    spec:
      nodeSelector:
        rdmadump: watch
      tolerations:
        - operator: Exists
          effect: NoSchedule
      # For the port's network interface and its driver's counters. rdmadump listens on no port.
      hostNetwork: true
      # The kernel names a QP's process only to those who can see it.
      hostPID: true
      automountServiceAccountToken: false
      containers:
        # For more devices, copy this container.
        - name: rdmadump
          image: registry.example.com/rdmadump:latest
          env:
            - name: DEVICE
              value: mlx5_0
          args:
            - --interface=$(DEVICE)
            - --write=/recordings/$(DEVICE).pcapng
            - --metrics=/metrics/rdmadump-$(DEVICE).prom
            - --events=-
            - --quiet
            - --trigger=fault
            - --keep=7d,10G
            - --snap-len=commands
            - --buffer-size=128M
          securityContext:
            # Only this opens /dev/infiniband without a device plugin. rdmadump gives up its capabilities once
            # the capture runs. With a device plugin, request its resource instead, and add NET_RAW, IPC_LOCK,
            # NET_ADMIN, SYS_NICE and DAC_OVERRIDE.
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            # No CPU limit: a polling thread that is throttled drops packets.
            requests:
              cpu: 500m
              memory: 512Mi
            limits:
              memory: 2Gi
          volumeMounts:
            - name: recordings
              mountPath: /recordings
            - name: metrics
              mountPath: /metrics
            # Only the folders' names are read. They give each pod's namespace and name.
            - name: pods
              mountPath: /var/log/pods
              readOnly: true
      volumes:
        - name: recordings
          hostPath:
            path: /var/lib/rdmadump
            type: DirectoryOrCreate
        - name: metrics
          hostPath:
            path: /var/lib/prometheus/node-exporter
            type: DirectoryOrCreate
        - name: pods
          hostPath:
            path: /var/log/pods
