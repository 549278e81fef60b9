package compat

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// element is any object of the OpenAPI document, with the fields that are listed.
type element struct {
	Ref         string `json:"$ref"`
	Name, In    string
	Parameters  []element
	RequestBody *element
	Responses   map[string]element
	Content     map[string]struct{ Schema element }
	Type        json.RawMessage // a name, or a list of them
	Enum        []string
	Items       *element
	AnyOf       []element
	Properties  map[string]element
}

// httpFeatures lists the operations, with what they take and what a success gives,
// and the schemas.
func httpFeatures(t *testing.T) (features []string) {
	text, err := os.ReadFile(filepath.Join(root, "internal", "serve", "httpapi", "openapi.json"))
	must(t, err)
	var doc struct {
		Paths      map[string]map[string]element
		Components struct{ Parameters, Schemas map[string]element }
	}
	must(t, json.Unmarshal(text, &doc))
	for route, operations := range doc.Paths {
		for method, op := range operations {
			name := "http " + strings.ToUpper(method) + " " + route
			features = append(features, name)
			for _, p := range op.Parameters {
				if p.Ref != "" {
					p = doc.Components.Parameters[path.Base(p.Ref)]
				}
				features = append(features, name+": "+p.In+" "+p.Name)
			}
			if op.RequestBody != nil {
				features = append(features, op.RequestBody.bodyFeatures(name+": takes")...)
			}
			for status, reply := range op.Responses {
				if strings.HasPrefix(status, "2") {
					features = append(features, reply.bodyFeatures(name+": gives "+status)...)
				}
			}
		}
	}
	for name, schema := range doc.Components.Schemas {
		features = append(features, schema.schemaFeatures("http schema "+name)...)
	}
	return features
}

func (e element) bodyFeatures(name string) (features []string) {
	for mediaType, body := range e.Content {
		features = append(features, body.Schema.schemaFeatures(name+" "+mediaType)...)
	}
	if len(features) == 0 {
		return []string{name}
	}
	return features
}

func (e element) schemaFeatures(name string) []string {
	if e.Ref != "" {
		return []string{name + " " + path.Base(e.Ref)}
	}
	types := strings.FieldsFunc(string(e.Type), func(r rune) bool { return r < 'a' || r > 'z' })
	features := append(prefixed(name+" ", types), prefixed(name+" = ", e.Enum)...)
	if e.Items != nil {
		features = append(features, e.Items.schemaFeatures(name+"[]")...)
	}
	for _, choice := range e.AnyOf {
		features = append(features, choice.schemaFeatures(name)...)
	}
	for field, schema := range e.Properties {
		features = append(features, schema.schemaFeatures(name+"."+field)...)
	}
	return features
}
