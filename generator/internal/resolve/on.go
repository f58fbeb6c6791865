package resolve

import (
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// on resolves on= for each object. Among several kinds an item applies to those that it fits, but
// every item must fit a kind, and every kind an item.
func (c *controller) on(m *source.Marker, objects []object) []*model.On {
	all := make([]*model.On, len(objects))
	if m.On == nil {
		return all
	}
	for i := range all {
		all[i] = &model.On{}
	}
	if slices.Contains(m.On, "none") {
		if len(m.On) > 1 {
			c.refuse(m, "on", "remove none, or all the others", "on=none cannot stand in a list")
		}
		return all
	}
	misfits := make([]*markers.Error, len(objects))
	for _, item := range m.On {
		fits := false
		for i, o := range objects {
			if misfits[i] = c.addChange(all[i], o, item); misfits[i] == nil {
				fits, all[i].Items = true, append(all[i].Items, item)
			}
		}
		if !fits {
			c.report(m, "on", misfits[0])
		}
	}
	for i, on := range all {
		if on.Items == nil {
			c.report(m, "on", misfits[i])
		}
	}
	return all
}

var immutable = []string{".apiVersion", ".kind", ".metadata.name", ".metadata.namespace", ".metadata.uid", ".metadata.creationTimestamp"}

func (c *controller) addChange(on *model.On, o object, item string) *markers.Error {
	switch key, isAnnotation := strings.CutPrefix(item, "annotation:"); {
	case item == "generation" || item == ".metadata.generation":
		if !o.HasGeneration() {
			return fault("name the fields that matter by path, or remove on=", "on=%s can never fire: kind %s has no generation", item, o.Name)
		}
		on.Generation = true
	case item == "labels":
		on.Labels = true
	case item == "annotations":
		on.Annotations = true
	case isAnnotation:
		_, err := metadataPath("annotations", key)
		on.AnnotationKeys = append(on.AnnotationKeys, key)
		return err
	case slices.Contains(immutable, item):
		return fault("creation and deletion always count; for them alone, write on=none", "on=%s can never fire: an update cannot change it", item)
	case strings.HasPrefix(item, "."):
		return c.addField(on, o, item)
	default:
		hint := markers.Suggest(item, []string{"generation", "labels", "annotations", "annotation:<key>", "none"}, "write a path such as .status.phase, or one of")
		if key, ok := strings.CutPrefix(item, "label:"); ok {
			hint = "did you mean .metadata.labels[" + key + "]?"
		} else if strings.ContainsAny(item, ";,") {
			hint = "a list has semicolons and no quotes: on=" + strings.ReplaceAll(item, ",", ";")
		} else if first, _, _ := strings.Cut(item, "."); slices.Contains([]string{"spec", "status", "metadata", "data"}, first) {
			hint = "did you mean ." + item + "?"
		}
		return fault(hint, "on= cannot be %q", item)
	}
	return nil
}

func (c *controller) addField(on *model.On, o object, path string) *markers.Error {
	if o.Group == "" && o.Name == "Secret" && strings.HasPrefix(path, ".stringData") {
		return fault("did you mean .data?", "on=%s can never fire: the API server does not store it", path)
	}
	value, err := c.start(o).parseAndFollow(path)
	switch {
	case err != nil:
		return err
	case value.untyped:
		on.Fields = append(on.Fields, model.Compared{Path: path, Steps: value.call("ValuesAt").steps})
	default:
		form := value.structure().Form
		on.Fields = append(on.Fields, model.Compared{
			Path: path, Steps: value.steps, Type: value.t.Model(),
			Scalar: form == source.String || form == source.Integer || form == source.Scalar,
		})
	}
	return nil
}
