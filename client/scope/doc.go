// Package scope makes client-go follow the namespace registry.
//
// [Wrap] returns a rest.Config under which "all namespaces" means the namespaces
// that this component has. An ordinary informer then gains a tenant's objects
// when the tenant is added, and sees them deleted when it is removed. The
// component needs rights in those namespaces only.
//
// Only lists and watches of a namespaced resource across all namespaces are
// affected. Every other request passes through untouched.
//
// # Lists
//
// A list blocks until the registry has sent the initial namespaces. It is current,
// has one page, and is whole: if a tenant that the component has been given cannot
// be read, the list waits for it or fails. The component is given the initial
// tenants at once, and a later one only when every open watch can read it, so a
// new tenant that is broken fails alone.
//
// # Watches
//
// A watch starts from the resourceVersion of a scoped list, once and within 30
// seconds, or with ADDED events if it names none or sets sendInitialEvents. It then
// lasts until its caller stops it, whatever the API server does. Events are in order
// within a namespace, and a DELETED event always carries the whole object.
//
// # Acknowledgements
//
// A tenant is acknowledged once every open watch has delivered its objects, and
// its removal once they have delivered the DELETED events. Delivered is not
// handled: an informer's handlers may still be running. With no watch open, the
// acknowledgement is immediate. A tenant that a watch may not read is reported
// as failed, also if that happens later, and keeps the objects it had.
package scope
