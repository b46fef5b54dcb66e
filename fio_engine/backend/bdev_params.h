/* What the parameters of SPDK's RPCs mean for a connection. `params` is a JSON object. */
#ifndef BACKEND_BDEV_PARAMS_H
#define BACKEND_BDEV_PARAMS_H

#include <spdk/json.h>

#include "backend/address.h"

/*
 * An array's elements or an object's names, then NULL. SPDK's own iterators overrun an array of
 * strings, and take a first element without content for the end.
 */
struct spdk_json_val *json_first(struct spdk_json_val *container);
struct spdk_json_val *json_next(struct spdk_json_val *item);

/* A member's value, or NULL if it is missing or `object` is not an object. */
struct spdk_json_val *json_member(struct spdk_json_val *object, const char *name);

/* A string or a number, which the loader has terminated; else NULL. */
const char *json_text(const struct spdk_json_val *value);

/* bdev_nvme_set_options. Appends to `unused` what it has no use for. */
int params_set_options(struct link_options *link, struct spdk_json_val *params,
		       struct cause *unused, struct cause *cause);

/* bdev_nvme_attach_controller. Leaves the names of keys where their paths belong. */
int params_attach(struct address *address, struct spdk_json_val *params, struct cause *unused,
		  struct cause *cause);

/* sock_impl_set_options, which it carries out. */
int params_set_socket(struct spdk_json_val *params, struct cause *cause);

/* Add a name to a list, once. */
void list_unused(struct cause *unused, const char *name);

#endif
