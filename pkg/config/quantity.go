package config

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	// ParseQuantity takes a bare unit for zero, and an exponent of any size, at any cost.
	quantityForm = regexp.MustCompile(`^[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([a-zA-Z]{0,2}|[eE][+-]?\d{1,2})$`)
	// byteSize matches "2GB", "2 GiB" and "2gi".
	byteSize = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?([kmgt])(?:i|b|ib)$`)
)

func parseQuantity(text string) (resource.Quantity, error) {
	if quantityForm.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			if quantity.Sign() < 0 {
				return resource.Quantity{}, fmt.Errorf("%s is negative; for no bound, leave it out", quote(text))
			}
			quantity.RoundUp(resource.Milli) // as the API server does
			return quantity, nil
		}
	}
	fix := "write it like 20, 0.5, 500m or 2Gi, without spaces or commas"
	if match := byteSize.FindStringSubmatch(text); match != nil {
		fix = "did you mean " + match[1] + strings.ToUpper(match[2]) + "i?"
	}
	return resource.Quantity{}, fmt.Errorf("%s is not a quantity; %s", quote(text), fix)
}
