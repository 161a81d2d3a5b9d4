{{/* What is known of Fission's versions and components, as YAML. */}}
{{- define "nsregistry.fission" -}}
{{ .Files.Get "files/fission.yaml" }}
{{- end }}

{{/* fission.version as MAJOR.MINOR, or "next". */}}
{{- define "nsregistry.fissionVersion" -}}
{{- $fission := include "nsregistry.fission" . | fromYaml }}
{{- $known := $fission.versions }}
{{- $given := dig "version" "" (.Values.fission | default dict) | toString }}
{{- if not $given }}
  {{- fail (printf "fission.version: say which Fission you run, as with --set fission.version=%s: it is one of %s" $fission.newestRelease (join ", " $known)) }}
{{- end }}
{{- $version := regexReplaceAll `^v?(\d+\.\d+)(\.\d+)?$` $given "${1}" }}
{{- if not (has $version $known) }}
  {{- fail (printf "fission.version: the rights that Fission %q needs are not known: use one of %s" $given (join ", " $known)) }}
{{- end }}
{{- $version }}
{{- end }}

{{/* Not empty if a version is another or a later one. Every version is from an empty one. Takes (list VERSION SINCE). */}}
{{- define "nsregistry.isFrom" -}}
{{- $version := first . }}
{{- $since := last . }}
{{- if or (not $since) (eq $version "next") (and (ne $since "next") (semverCompare (print ">=" $since) $version)) }}true{{ end }}
{{- end }}

{{/* The items whose "since" a version has reached, without that key, as a JSON list. Takes (list VERSION ITEMS). */}}
{{- define "nsregistry.itemsOf" -}}
{{- $items := list }}
{{- range last . }}
  {{- if include "nsregistry.isFrom" (list (first $) .since) }}
    {{- $items = append $items (omit . "since") }}
  {{- end }}
{{- end }}
{{- toJson $items }}
{{- end }}

{{/* The "kinds" or the "reservedLabels" of fission.version, as a JSON list. Takes (list ROOT KEY). */}}
{{- define "nsregistry.fissionNames" -}}
{{- $all := get (include "nsregistry.fission" (first .) | fromYaml) (last .) }}
{{- $names := list }}
{{- range include "nsregistry.itemsOf" (list (include "nsregistry.fissionVersion" (first .)) $all) | fromJsonArray }}
  {{- $names = concat $names .names }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/* Not empty if fission.version has a feature that files/fission.yaml names under "since". Takes (list ROOT FEATURE). */}}
{{- define "nsregistry.fissionHas" -}}
{{- $since := get (include "nsregistry.fission" (first .) | fromYaml).since (last .) }}
{{- include "nsregistry.isFrom" (list (include "nsregistry.fissionVersion" (first .)) $since) }}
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
