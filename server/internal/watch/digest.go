package watch

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "sawmill.dev/sawmill/proto/sawmill/v1"
	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/server/internal/reply"
)

// digest is what every stream needs to know of one catalog. Its slices follow the catalog's order.
type digest struct {
	shapeMessages []*pb.InstanceType
	shapes        *index
	offerings     *index
}

type shapeDigest struct {
	message *pb.InstanceType
	entry   entry
}

// digests works each catalog and shape out once, however many streams follow it.
type digests struct {
	catalogs memo[providers.Catalog, *digest]
	shapes   memo[providers.Shape, shapeDigest]
}

func (d *digests) of(catalog *providers.Catalog) (*digest, error) {
	return d.catalogs.get(catalog, d.compute)
}

func (d *digests) compute(catalog *providers.Catalog) (*digest, error) {
	count := len(catalog.InstanceTypes)
	messages, shapes, offerings := make([]*pb.InstanceType, count), make([]entry, count), make([]entry, count)
	var buffer []byte
	var prices []uint32
	for i, instanceType := range catalog.InstanceTypes {
		if i > 0 && instanceType.Name <= shapes[i-1].name {
			return nil, fmt.Errorf("the provider's catalog repeats %q, or has it out of order", instanceType.Name)
		}
		shape, err := d.shapes.get(instanceType.Shape, digestShape)
		if err != nil {
			return nil, err
		}
		buffer = appendOfferings(appendText(buffer[:0], instanceType.Name), instanceType.Offerings)
		messages[i], shapes[i], offerings[i] = shape.message, shape.entry, newEntry(instanceType.Name, buffer)
		offerings[i].offerings = int32(len(instanceType.Offerings))
		for _, offering := range instanceType.Offerings {
			price, _ := microdollars(offering)
			prices = append(prices, price)
		}
	}
	return &digest{shapeMessages: messages, shapes: newIndex("s", shapes, nil), offerings: newIndex("o", offerings, slices.Clone(prices))}, nil
}

func digestShape(shape *providers.Shape) (shapeDigest, error) {
	message := reply.Shape(shape)
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		return shapeDigest{}, fmt.Errorf("encoding the instance type %q: %w", shape.Name, err)
	}
	return shapeDigest{message: message, entry: newEntry(shape.Name, encoded)}, nil
}

func newEntry(name string, content []byte) entry {
	sum := sha256.Sum256(content)
	return entry{name: name, hash: hash(sum[:]), size: int32(len(content))}
}

// microdollars is zero for a price that PriceChanges cannot carry exactly, or an unknown one.
func microdollars(offering providers.Offering) (price uint32, exact bool) {
	whole := math.Round(offering.Price * 1e6)
	if offering.Priced && whole > 0 && whole <= math.MaxUint32 && whole/1e6 == offering.Price {
		return uint32(whole), true
	}
	return 0, false
}

// appendOfferings encodes all that reply.Offerings sends, but for the prices that an index holds.
// It runs for every type on every change of a price, so it builds no messages.
func appendOfferings(buffer []byte, offerings []providers.Offering) []byte {
	keys := make([]string, 0, 8)
	for _, offering := range offerings {
		buffer = appendText(appendText(appendText(buffer, offering.Zone), offering.CapacityType), offering.Obstacle)
		buffer = binary.AppendVarint(buffer, int64(offering.ReservationCapacity))
		if _, exact := microdollars(offering); exact {
			buffer = append(buffer, 2)
		} else if offering.Priced {
			buffer = binary.BigEndian.AppendUint64(append(buffer, 1), math.Float64bits(offering.Price))
		} else {
			buffer = append(buffer, 0)
		}
		keys = keys[:0]
		for key := range offering.Labels {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		buffer = binary.AppendUvarint(buffer, uint64(len(keys)))
		for _, key := range keys {
			buffer = appendText(appendText(buffer, key), offering.Labels[key])
		}
	}
	return buffer
}

func appendText(buffer []byte, text string) []byte {
	return append(binary.AppendUvarint(buffer, uint64(len(text))), text...)
}
