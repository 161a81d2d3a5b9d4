package audit

import (
	"fmt"
	"slices"
	"strings"
)

// segments splits a path. A pattern with an expression of its own may span
// segments, so it ends the list, which is then open, like a prefix's.
func (r route) segments() (list []string, open bool) {
	list = strings.Split(r.path, "/")
	for i, segment := range list {
		if strings.Contains(segment, "{") && strings.Contains(segment, ":") {
			return append(list[:i], "{}"), true
		}
	}
	if r.isPrefix && strings.HasSuffix(r.path, "/") {
		list[len(list)-1] = "{}"
	}
	return list, r.isPrefix
}

func isPattern(segment string) bool { return strings.Contains(segment, "{") }

// overlaps reports whether one request can match both paths and methods.
func (r route) overlaps(other route) bool {
	if !slices.ContainsFunc(r.methods, func(method string) bool {
		return slices.ContainsFunc(other.methods, func(m string) bool { return strings.EqualFold(m, method) })
	}) {
		return false
	}
	mine, open := r.segments()
	theirs, otherOpen := other.segments()
	for i := range min(len(mine), len(theirs)) {
		if mine[i] != theirs[i] && !isPattern(mine[i]) && !isPattern(theirs[i]) {
			return false
		}
	}
	return len(mine) == len(theirs) || len(mine) < len(theirs) && open || len(mine) > len(theirs) && otherOpen
}

// fixedStart returns the segments before the first pattern.
func (r route) fixedStart() []string {
	list, _ := r.segments()
	if i := slices.IndexFunc(list, isPattern); i >= 0 {
		return list[:i]
	}
	return list
}

// routeIndex holds routes by their fixed start, then by host. It spares comparing every pair.
type routeIndex map[string]map[string][]route

// collisions reports each route that a route of another namespace, with the
// same or a shorter fixed start, can take requests from.
func collisions(routes []route) (all []Finding) {
	index := routeIndex{}
	for _, r := range routes {
		start := strings.Join(r.fixedStart(), "/")
		if index[start] == nil {
			index[start] = map[string][]route{}
		}
		index[start][r.host] = append(index[start][r.host], r)
	}
	for _, r := range routes {
		if other, found := index.rival(r); found {
			all = append(all, r.collision(r.pathField(), fmt.Sprintf("%s also matches HTTPTrigger %s/%s; change the path or the host of one", r.path, other.namespace, other.name)))
		}
	}
	return all
}

func (index routeIndex) rival(r route) (route, bool) {
	collides := func(other route) bool { return other.namespace != r.namespace && r.overlaps(other) }
	for start := r.fixedStart(); len(start) > 0; start = start[:len(start)-1] {
		hosts := index[strings.Join(start, "/")]
		// A route without a host matches every host.
		if r.host != "" {
			hosts = map[string][]route{"": hosts[""], r.host: hosts[r.host]}
		}
		for _, candidates := range hosts {
			if i := slices.IndexFunc(candidates, collides); i >= 0 {
				return candidates[i], true
			}
		}
	}
	return route{}, false
}

// ingressClashes reports each Ingress whose name another namespace's trigger has too. Fission
// names an Ingress after its trigger alone.
func ingressClashes(routes []route) (all []Finding) {
	byName := map[string][]string{}
	for _, r := range routes {
		byName[r.name] = append(byName[r.name], r.namespace)
	}
	for _, r := range routes {
		if r.ingress == nil {
			continue
		}
		if i := slices.IndexFunc(byName[r.name], func(namespace string) bool { return namespace != r.namespace }); i >= 0 {
			all = append(all, r.collision("metadata.name", fmt.Sprintf("HTTPTrigger %s/%s has the name of its Ingress, and can overwrite or delete it unless the router has the sidecar; rename one", byName[r.name][i], r.name)))
		}
	}
	return all
}

func (r route) collision(field, message string) Finding {
	return Finding{Check: CheckCollision, Namespace: r.namespace, Kind: "HTTPTrigger", Name: r.name, Field: field, Message: message}
}
