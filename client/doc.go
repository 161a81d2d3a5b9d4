// Package client lets a component follow the namespace registry.
//
// Make a [Client], give it a [Handler] for each part of the component, and run
// it. What a handler returns is the acknowledgement from which the registry
// decides that a tenant is active, so return nil only once the tenant is served.
//
// The rules:
//
//   - Calls for one namespace and part are in order and never overlap. Different
//     namespaces run concurrently, up to [Config.Concurrency] for each part.
//   - An error, a panic or a missed deadline is a failure, which the registry
//     shows on the tenant and retries. Handlers must be safe to repeat.
//   - Losing the registry removes nothing. The client keeps its namespaces,
//     reconnects for ever, and is then told only what changed.
//
// The subpackage scope makes client-go's informers follow the registry, sweep
// deletes what Fission leaves in a removed tenant, and admin is for consoles.
package client
