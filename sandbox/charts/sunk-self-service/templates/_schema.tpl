{{/* SunkCluster's schema, from its reference. The argument says whether to give the current shape. */}}
{{- define "provider.schema" -}}
{{- $current := . }}
{{- $strings := "{type: array, items: {type: string}}" }}
{{- $map := "{type: object, additionalProperties: {type: string}}" }}
{{- $quantity := "{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^[0-9]+(\\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$'}" }}
{{- $volume := printf "type: object, required: [path, size], properties: {path: {type: string}, size: %s}" $quantity }}
{{- $access := printf "{type: object, properties: {annotations: %s}}" $map }}
{{- $switch := "{type: object, default: {}, properties: {enabled: {type: boolean, default: %t}}}" }}
type: object
required: [spec]
properties:
  status: {type: object, x-kubernetes-preserve-unknown-fields: true}
  spec:
    type: object
    {{- if not $current }}
    required: [sunkVersion, slurmVersion]
    {{- end }}
    properties:
      sunkVersion: {type: string{{ if $current }}, default: v8.0.0{{ end }}}
      slurmVersion: {type: string{{ if $current }}, default: v25.11.6-coreweave.2{{ end }}}
      cudaVersion: {type: string, default: "13.0", enum: ["13.0", "13.1"]}
      ubuntuVersion: {type: string, default: "24.04", enum: ["22.04", "24.04"]}
      slurmConfig: {{ $map }}
      scheduler: {{ printf $switch false }}
      nvidiaDevicePlugin: {{ printf $switch true }}
      {{- if not $current }}
      certManager: {{ printf $switch true }}
      {{- end }}
      nodes:
        type: array
        maxItems: 256
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name, instanceType, count]
          properties:
            name: {type: string, minLength: 1, maxLength: {{ ternary 30 63 $current }}, pattern: "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"}
            count: {type: integer, minimum: 0}
            controlPlane: {type: boolean, default: false}
            instanceType:
              type: string
              x-kubernetes-validations: [{rule: self == oldSelf, message: instanceType is immutable}]
              enum: [epyc, cd-hp-a96-genoa, cd-gp-a192-genoa, cd-hc-a384-genoa, turin-gp, turin-gp-l, cd-gp-i64-erapids,
                h100, gd-8xh100ib-i128, h200, gd-8xh200ib-i128, a100, gd-8xa100-i128, b200-8x, gb200, gb200-4x,
                gd-1xgh200, gd-8xl40-i128, gd-8xl40s-i128, rtxp6000-8x, gb300-4x, gb300-4x-e
                {{- if $current }}, cd-gp-l-a192-genoa, cd-hc-a384ib-genoa, cd-gp-i96-icelake, b300-8x, verarubin-4x-e{{ end }}]
      storage:
        type: object
        default: {}
        properties:
          homeDir: { {{- $volume }}, default: {path: /mnt/home, size: 2Ti}}
          additionalMounts: {type: array, items: { {{- $volume -}} }}
      login:
        type: object
        properties:
          sudoGroups: {{ $strings }}
          {{- if not $current }}
          access: {{ $access }}
          {{- end }}
          {{- range list "userPods" "groupPods" }}
          {{ . }}:
            type: object
            properties:
              resources: {type: object, properties: {cpu: {{ $quantity }}, memory: {{ $quantity }}}}
              {{- if $current }}
              access: {{ $access }}
              {{- end }}
          {{- end }}
          groups:
            type: array
            x-kubernetes-list-type: map
            x-kubernetes-list-map-keys: [name]
            items:
              type: object
              required: [name]
              properties:
                name: {type: string, minLength: 1}
                userPods: {type: boolean, default: true}
                groupPod: {type: boolean, default: true}
      s6:
        type: array
        maxItems: 256
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name, type, targets]
          properties:
            name: {type: string}
            type: {type: string, enum: [oneshot, longrun]}
            targets: {type: array, minItems: 1, items: {type: string, enum: [login, compute]}}
            script: {type: string}
            packages: {{ $strings }}
            depends: {{ $strings }}
            timeoutUp: {type: integer}
            timeoutDown: {type: integer}
          x-kubernetes-validations:
            - {rule: has(self.script) != has(self.packages), message: "set either script or packages, not both"}
            - {rule: "!has(self.packages) || self.type == 'oneshot'", message: packages is only valid for a oneshot}
            - {rule: "!has(self.timeoutDown) || self.type == 'longrun'", message: timeoutDown is only valid for a longrun}
            - {rule: "self.type != 'oneshot' || !has(self.script) || has(self.timeoutUp)", message: a oneshot script needs timeoutUp}
            - {rule: "self.type != 'longrun' || has(self.timeoutUp) || has(self.timeoutDown)", message: a longrun needs a timeout}
{{- end }}
