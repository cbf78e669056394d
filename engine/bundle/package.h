/* The gate for submitted files: each bundle, with the manifest and the companions that lie beside it. */
#ifndef BB_PACKAGE_H
#define BB_PACKAGE_H

#include "codec/json.h"

/* For an array of paths, an array of {problems, warnings, strict_problems, has_manifest}. NULL when memory runs out. */
json_t *bb_check_packages(json_t *paths, bool needs_manifest);

#endif
