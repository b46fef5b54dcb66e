/* Objects and values, through SPDK's JSON writer. */
#ifndef RECORD_JSON_VALUE_H
#define RECORD_JSON_VALUE_H

#include <spdk/json.h>

typedef struct spdk_json_write_ctx writer;

writer *begin_object(FILE *file, uint32_t flags);
int end_writing(writer *json);
int end_line(writer *json, FILE *file);

/* NULL, and a number that is not finite, are null. */
void write_text(writer *json, const char *name, const char *text);
void write_digits(writer *json, const char *name, int digits, double value);
void write_number(writer *json, const char *name, double value);

#endif
