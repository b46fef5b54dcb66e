#include "profile.h"

#include "json.h"
#include "scheduler.h"
#include "startup.h"
#include "transport.h"

#define PROFILE_FORMAT 1

enum {
	FORMAT
};

static const struct tune_option root_options[] = {
	[FORMAT] = {"format", TUNE_NUMBER, .min = 1, .max = PROFILE_FORMAT},
	{"description", .type = TUNE_JSON},
	{"pending", .type = TUNE_JSON},
};

static const struct tune_section root = {.path = "", .key = "profile", TUNE_OPTIONS(root_options)};
static const struct tune_section transports = {.path = "transports", .key = "transports"};

static const struct tune_section *const tune_sections[TUNE_SECTION_COUNT] = {
	[TUNE_ROOT] = &root,
	[TUNE_IOBUF] = &tune_iobuf_section,
	[TUNE_SOCK] = &tune_sock_section,
	[TUNE_SOCK_POSIX] = &tune_sock_impl_sections[0],
	[TUNE_SOCK_SSL] = &tune_sock_impl_sections[1],
	[TUNE_SOCK_URING] = &tune_sock_impl_sections[2],
	[TUNE_TRANSPORTS] = &transports,
	[TUNE_TRANSPORT_TCP] = &tune_transport_sections[TUNE_TCP],
	[TUNE_TRANSPORT_RDMA] = &tune_transport_sections[TUNE_RDMA],
	[TUNE_SCHEDULER] = &tune_scheduler_section,
};

struct tune_plan *tune_plan_create(void)
{
	struct tune_plan *plan = calloc(1, sizeof(*plan));

	for (int id = 0; plan && id < TUNE_SECTION_COUNT; id++)
		plan->parts[id].section = tune_sections[id];
	return plan;
}

static bool is_child(int id, const struct tune_section *parent)
{
	return id != TUNE_ROOT && tune_sections[tune_sections[id]->parent] == parent;
}

static int child_named(const struct tune_section *parent, const struct spdk_json_val *key)
{
	for (int id = 0; id < TUNE_SECTION_COUNT; id++) {
		const char *name = tune_sections[id]->key;

		if (is_child(id, parent) && strlen(name) == key->len &&
		    !strncasecmp(name, key->start, key->len))
			return id;
	}
	return -1;
}

static int option_named(const struct tune_part *part, const struct spdk_json_val *key)
{
	for (size_t i = 0; i < part->section->count; i++) {
		const struct tune_option *option = &part->section->options[i];

		if (spdk_json_strequal(key, option->name) ||
		    (option->alias && spdk_json_strequal(key, option->alias)))
			return (int)i;
	}
	return -1;
}

static void offer_keys(struct tune_nearest *nearest, const struct tune_part *part)
{
	if (!part)
		return;
	for (size_t i = 0; i < part->section->count; i++) {
		if (tune_section_has(part->section, i))
			tune_nearest_offer(nearest, part->section->options[i].name);
	}
	for (int id = 0; id < TUNE_SECTION_COUNT; id++) {
		if (is_child(id, part->section))
			tune_nearest_offer(nearest, tune_sections[id]->key);
	}
}

static int refuse_key(const struct spdk_json_val *key, const struct tune_part *part,
		      const struct tune_part *controls, struct tune_error *error)
{
	struct tune_nearest nearest = {.unknown = key->start, .length = key->len};
	const char *path = part ? part->section->path : "";

	offer_keys(&nearest, part);
	offer_keys(&nearest, controls);
	tune_fail(error, TUNE_BAD_INPUT, "%s%s%.*s: unknown key", path, path[0] ? "." : "",
		  (int)key->len, (char *)key->start);
	if (nearest.name)
		tune_error_add(error, "; the nearest is '%s'", nearest.name);
	return error->code;
}

static int decode_option(struct tune_part *part, size_t index, const struct spdk_json_val *json,
			 struct tune_error *error)
{
	const struct tune_section *section = part->section;
	const struct tune_option *option = &section->options[index];
	const struct tune_value earlier = part->asked[index];

	tune_blame(error, section, index);
	if (!tune_section_has(section, index))
		return tune_error_add(error, "%s has no such option", section->key);
	if (earlier.set && !option->alias)
		return tune_error_add(error, "given twice");
	part->is_asked = true;
	if (tune_option_decode(option, json, &part->asked[index], error))
		return error->code;
	if (earlier.set && !tune_option_equal(option, &earlier, &part->asked[index]))
		return tune_error_add(error, "given twice; %s is the same option", option->alias);
	return 0;
}

/* The objects of the part's children are left in `children`, by section. */
static int decode_object(const struct spdk_json_val *object, struct tune_part *part,
			 struct tune_part *controls, const struct spdk_json_val **children,
			 struct tune_error *error)
{
	const struct spdk_json_val *key;
	int found, rc = 0;

	TUNE_JSON_FOREACH_KEY(key, object) {
		if (part && (found = option_named(part, key)) >= 0) {
			rc = decode_option(part, found, key + 1, error);
		} else if (controls && (found = option_named(controls, key)) >= 0) {
			rc = decode_option(controls, found, key + 1, error);
		} else if (part && children && (found = child_named(part->section, key)) >= 0) {
			if (children[found])
				rc = tune_fail(error, TUNE_BAD_INPUT, "%s: given twice",
					       tune_sections[found]->path);
			children[found] = key + 1;
		} else {
			rc = refuse_key(key, part, controls, error);
		}
		if (rc)
			return rc;
	}
	return 0;
}

int tune_params_decode(const struct spdk_json_val *object, struct tune_part *part,
		       struct tune_part *controls, struct tune_error *error)
{
	if (!object)
		return 0;
	if (object->type != SPDK_JSON_VAL_OBJECT_BEGIN)
		return tune_fail(error, TUNE_BAD_INPUT, "params: expected an object");
	return decode_object(object, part, controls, NULL, error);
}

/* Before all else, as a newer profile may well have keys that are unknown here. */
static int check_format(const struct spdk_json_val *profile, struct tune_error *error)
{
	const struct spdk_json_val *json = tune_json_member(profile, root_options[FORMAT].name);
	struct tune_value format = {0};

	if (!json)
		return 0;
	tune_blame(error, &root, FORMAT);
	if (tune_option_decode(&root_options[FORMAT], json, &format, error))
		return error->code;
	if (format.number > PROFILE_FORMAT)
		return tune_error_add(error,
				      "this profile has format %" PRIu64 ", and this target reads "
				      "only format %d; use a newer streammix_tgt",
				      format.number, PROFILE_FORMAT);
	return tune_option_check(&root_options[FORMAT], &format, error);
}

int tune_profile_decode(const struct spdk_json_val *profile, struct tune_plan *plan,
			struct tune_error *error)
{
	const struct spdk_json_val *objects[TUNE_SECTION_COUNT] = {[TUNE_ROOT] = profile};
	int rc = check_format(profile, error);

	for (int id = 0; id < TUNE_SECTION_COUNT && !rc; id++) {
		if (!objects[id])
			continue;
		if (objects[id]->type != SPDK_JSON_VAL_OBJECT_BEGIN)
			return tune_fail(error, TUNE_BAD_INPUT, "%s: expected an object",
					 id == TUNE_ROOT ? root.key : tune_sections[id]->path);
		rc = decode_object(objects[id], &plan->parts[id], NULL, objects, error);
	}
	plan->parts[TUNE_ROOT].is_asked = false;
	return rc;
}

struct tune_plan *tune_profile_read(enum tune_listing listing)
{
	struct tune_plan *listed = tune_plan_create();

	for (int id = 0; listed && id < TUNE_SECTION_COUNT; id++) {
		const struct tune_section *section = tune_sections[id];

		if (section->ops && section->ops->read(section, listed->parts[id].before))
			section->ops->trim(section, listed->parts[id].before, listing);
	}
	return listed;
}

static bool has_values(const struct tune_part *part)
{
	for (size_t i = 0; i < part->section->count; i++) {
		if (part->before[i].set)
			return true;
	}
	return false;
}

static bool has_values_below(const struct tune_plan *listed, const struct tune_section *parent)
{
	for (int id = 0; id < TUNE_SECTION_COUNT; id++) {
		if (is_child(id, parent) && has_values(&listed->parts[id]))
			return true;
	}
	return false;
}

bool tune_profile_is_empty(const struct tune_plan *listed)
{
	for (int id = 0; id < TUNE_SECTION_COUNT; id++) {
		if (has_values(&listed->parts[id]))
			return false;
	}
	return true;
}

static void begin_section(const struct tune_part *part, struct spdk_json_write_ctx *w)
{
	const struct tune_option *options = part->section->options;

	spdk_json_write_named_object_begin(w, part->section->key);
	for (size_t i = 0; i < part->section->count; i++) {
		if (part->before[i].set)
			tune_option_write(&options[i], options[i].name, &part->before[i], w);
	}
}

static void write_with_children(const struct tune_plan *listed, const struct tune_part *part,
				struct spdk_json_write_ctx *w)
{
	if (!has_values(part) && !has_values_below(listed, part->section))
		return;
	begin_section(part, w);
	for (int id = 0; id < TUNE_SECTION_COUNT; id++) {
		if (is_child(id, part->section) && has_values(&listed->parts[id])) {
			begin_section(&listed->parts[id], w);
			spdk_json_write_object_end(w);
		}
	}
	spdk_json_write_object_end(w);
}

static void write_pending(const struct tune_plan *listed, struct spdk_json_write_ctx *w)
{
	spdk_json_write_named_array_begin(w, "pending");
	for (int id = 0; id < TUNE_SECTION_COUNT; id++) {
		const struct tune_section *section = tune_sections[id];

		if (has_values(&listed->parts[id]) && section->ops->is_pending(section))
			spdk_json_write_string(w, section->path);
	}
	spdk_json_write_array_end(w);
}

void tune_profile_write(const struct tune_plan *listed, struct spdk_json_write_ctx *w)
{
	spdk_json_write_object_begin(w);
	spdk_json_write_named_uint32(w, root_options[FORMAT].name, PROFILE_FORMAT);
	for (int id = 0; id < TUNE_SECTION_COUNT; id++) {
		if (is_child(id, &root))
			write_with_children(listed, &listed->parts[id], w);
	}
	write_pending(listed, w);
	spdk_json_write_object_end(w);
}
