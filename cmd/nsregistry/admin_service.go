package main

import (
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
	"github.com/fission-nsregistry/nsregistry/server/service"
)

func newAdminService(r *registry.Registry, options leadOptions, deps leadDeps) *service.Admin {
	return service.NewAdmin(r, service.AdminOptions{
		Client:               deps.client.CoreV1(),
		Config:               deps.config,
		Install:              deps.install,
		Protected:            discovery.NewRules(deps.config, deps.install).Protected(),
		RemovalGrace:         options.timing.RemovalGrace,
		RemovalsNeedApproval: options.strategy == trackOnly,
		Log:                  deps.log,
	})
}
