# Values for prometheus-adapter's Helm chart: a gateway's connections, summed over WebSocket and SSE.
rules:
  custom:
    - seriesQuery: outcry_gateway_connections{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: { resource: namespace }
          pod: { resource: pod }
      metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
