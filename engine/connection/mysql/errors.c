/* The class of an error. Many have the SQLSTATE HY000 or 42000, so the number comes first. */
#include "connection/mysql/mysql.h"

#include <errmsg.h>
#include <stdio.h>

static const char *class_of(unsigned number, const char *sqlstate) {
    /* mysqld_error.h has only MariaDB's names, and MySQL's numbers start at 3000. */
    static const struct {
        const char *class;
        unsigned numbers[16];
    } CLASSES[] = {
        {"deadlock", {1213}},
        {"serialization", {1020, 3101}},
        {"timeout", {1205, 1317, 1969, 3024, 3572}},
        {"permission", {1044, 1130, 1142, 1143, 1227, 1290, 1370, 1698, 1792, 1820, 3118, 3159, 4151}},
        {"resource", {1021, 1037, 1038, 1040, 1041, 1114, 1203, 1206, 1226, 1461, CR_OUT_OF_MEMORY}},
        {"unsupported", {1148, 1235, 1295, 3948, 4166}},
        {"data", {1265, 1364, 1366}},
        {"constraint", {3819}},
        {"syntax", {1052, 1136, 1193}},
        {"connection", {1927, 4031, CR_SERVER_GONE_ERROR, CR_SERVER_LOST, CR_COMMANDS_OUT_OF_SYNC}},
    };
    for (size_t i = 0; number && i < sizeof CLASSES / sizeof *CLASSES; i++)
        for (size_t at = 0; at < sizeof CLASSES[i].numbers / sizeof number; at++)
            if (CLASSES[i].numbers[at] == number) return CLASSES[i].class;
    return bb_class_of_sqlstate(sqlstate);
}

bool bb_mysql_fail(MYSQL *handle, MYSQL_STMT *statement, bb_error *error) {
    bool own = statement && !mysql_errno(handle);
    unsigned number = own ? mysql_stmt_errno(statement) : mysql_errno(handle);
    bb_fail(error, class_of(number, own ? mysql_stmt_sqlstate(statement) : mysql_sqlstate(handle)), "%s",
            own ? mysql_stmt_error(statement) : mysql_error(handle));
    snprintf(error->code, sizeof error->code, "%u", number);
    return false;
}
