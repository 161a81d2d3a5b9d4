{{/* What is known of Fission's versions and components, as YAML. */}}
{{- define "nsregistry.fission" -}}
{{ .Files.Get "files/fission.yaml" }}
{{- end }}

{{/* fission.version as MAJOR.MINOR. */}}
{{- define "nsregistry.fissionVersion" -}}
{{- $known := (include "nsregistry.fission" . | fromYaml).versions }}
{{- $given := dig "version" "" (.Values.fission | default dict) | toString }}
{{- if not $given }}
  {{- fail (printf "fission.version: say which Fission you run, as with --set fission.version=%s: it is one of %s" (last $known) (join ", " $known)) }}
{{- end }}
{{- $version := regexReplaceAll `^v?(\d+\.\d+)(\.\d+)?$` $given "${1}" }}
{{- if not (has $version $known) }}
  {{- fail (printf "fission.version: the rights that Fission %q needs are not known: use one of %s" $given (join ", " $known)) }}
{{- end }}
{{- $version }}
{{- end }}

{{/* Not empty if fission.version has a feature that files/fission.yaml names under "since". Takes (list ROOT FEATURE). */}}
{{- define "nsregistry.fissionHas" -}}
{{- $since := get (include "nsregistry.fission" (first .) | fromYaml).since (last .) }}
{{- if semverCompare (print ">=" $since) (include "nsregistry.fissionVersion" (first .)) }}true{{ end }}
{{- end }}

{{/* What each tenant gets for Fission's internalAuth: "keys", "master" or nothing. */}}
{{- define "nsregistry.tenantSecret" -}}
{{- with (include "nsregistry.values" . | fromYaml).fission.internalAuth }}
  {{- if not .enabled }}
  {{- else if include "nsregistry.fissionHas" (list $ "tenantKeys") }}keys
  {{- else if and .copyMaster (include "nsregistry.fissionHas" (list $ "internalAuth")) }}master
  {{- end }}
{{- end }}
{{- end }}
