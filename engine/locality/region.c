#include "locality/region.h"

#include "codec/json.h"

#include <ctype.h>
#include <string.h>

/* Only ^[a-z0-9][a-z0-9-]{0,63}$ is ever a region. */
static bool take_region(const char *text, size_t length, char region[static BB_REGION_SIZE]) {
    if (length == 0 || length >= BB_REGION_SIZE || text[0] == '-') return false;
    if (strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") < length) return false;
    memcpy(region, text, length);
    region[length] = '\0';
    return true;
}

/* What follows the `count`th separator, or nothing. */
static const char *after(const char *text, char separator, int count) {
    for (; *text && count; text++) count -= *text == separator;
    return text;
}

/* arn:PARTITION:ecs:REGION:ACCOUNT:task/..., where an external task runs on its owner's machines, not in that region.
 */
bool bb_region_of_ecs_task(const char *reply, char region[static BB_REGION_SIZE]) {
    json_t *task = json_loads(reply, 0, NULL);
    const char *arn = bb_json_text(json_object_get(task, "TaskARN")), *name = after(arn, ':', 3);
    bool found = strncmp(arn, "arn:", 4) == 0 && strncmp(after(arn, ':', 2), "ecs:", 4) == 0 && strchr(name, ':') &&
                 strcmp(bb_json_text(json_object_get(task, "LaunchType")), "EXTERNAL") != 0 &&
                 take_region(name, strcspn(name, ":"), region);
    json_decref(task);
    return found;
}

bool bb_region_of_ec2_identity(const char *reply, char region[static BB_REGION_SIZE]) {
    json_t *identity = json_loads(reply, 0, NULL);
    const char *name = bb_json_text(json_object_get(identity, "region"));
    bool found = take_region(name, strlen(name), region);
    json_decref(identity);
    return found;
}

/* projects/NUMBER/zones/us-central1-a, of which the region is the zone's first two parts. */
bool bb_region_of_gcp_zone(const char *reply, char region[static BB_REGION_SIZE]) {
    const char *zone = after(reply, '/', 3), *last_part = after(zone, '-', 2);
    return strncmp(reply, "projects/", 9) == 0 && strncmp(after(reply, '/', 2), "zones/", 6) == 0 && *last_part &&
           take_region(zone, (size_t)(last_part - zone) - 1, region);
}

/* Azure writes some names in mixed case. */
bool bb_region_of_azure_location(const char *reply, char region[static BB_REGION_SIZE]) {
    char lowered[BB_REGION_SIZE] = "";
    size_t length = strlen(reply);
    while (length && isspace((unsigned char)reply[length - 1])) length--;
    for (size_t i = 0; i < length && i < BB_REGION_SIZE - 1; i++) lowered[i] = (char)tolower((unsigned char)reply[i]);
    return take_region(lowered, length, region);
}
