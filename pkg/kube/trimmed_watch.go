package kube

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// newTrimmedWatch passes on source's events with their objects trimmed.
// watch.Filter would do, but leaks its goroutine if stopped with an event unread.
func newTrimmedWatch(source watch.Interface, trim func(runtime.Object) runtime.Object) watch.Interface {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer source.Stop()
		for {
			select {
			case <-proxy.StopChan():
				return
			case event, open := <-source.ResultChan():
				if !open {
					return
				}
				if event.Type != watch.Error && event.Type != watch.Bookmark {
					event.Object = trim(event.Object)
				}
				select {
				case events <- event:
				case <-proxy.StopChan():
					return
				}
			}
		}
	}()
	return proxy
}
