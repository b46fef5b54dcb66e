/* Who is connected, dropping them, and keeping newcomers out while options change. */
#pragma once

#include <spdk/json.h>

#include "error.h"

/* Passes over every poll group's connections. `trtypes` has a bit for each enum tune_trtype. */
struct tune_census;

struct tune_census *tune_census_create(unsigned int trtypes);

/* May be called during a pass, which then does nothing more. */
void tune_census_destroy(struct tune_census *census);

/* Begin a pass, which also disconnects what it finds if `drop` is set. */
void tune_census_start(struct tune_census *census, bool drop);
bool tune_census_is_running(const struct tune_census *census);

/* About the last pass. Half-made connections count. */
bool tune_census_found_any(const struct tune_census *census);
void tune_census_name_hosts(const struct tune_census *census, struct tune_error *error);

/* The hosts of all passes, as strings. */
void tune_census_write_hosts(const struct tune_census *census, struct spdk_json_write_ctx *w);

/* While the gate is closed, new TCP connections wait and new RDMA connections are rejected. */
void tune_gate_close(unsigned int trtypes);
void tune_gate_open(void);
