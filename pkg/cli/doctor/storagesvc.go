package doctor

import (
	"cmp"
	"fmt"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
)

func (in *inspection) storageAccount() string {
	return cmp.Or(in.flag("storagesvc-account"), fission.Account(fission.StorageService))
}

func (in *inspection) checkStorageService() {
	for _, pod := range in.fission.Pods {
		if pod.Spec.ServiceAccountName != in.storageAccount() || !inject.DeletesArchives(&pod) {
			continue
		}
		fix := "Replace it: " + in.restartCommand(pod)
		if in.flag("inject-mode") == "" {
			fix = fmt.Sprintf("Set injection.enabled=true in nsregistry's chart and replace it, or set storagesvc.archivePruner.enabled=false in Fission's. "+
				"If you built it to list the Packages of all namespaces, give its pods the annotation %s=true.", inject.AnnotationListsAllPackages)
		}
		in.add(TopicInjection, Wrong, fmt.Sprintf("Pod %s of storagesvc lacks the sidecar, so its pruner deletes the tenants' archives", pod.Name), fix)
	}
}
