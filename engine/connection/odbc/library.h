/* unixODBC's driver manager, loaded when it is first needed, so that benchbox runs without it. */
#ifndef BB_ODBC_LIBRARY_H
#define BB_ODBC_LIBRARY_H

#include "base/error.h"

#include <sqlext.h>

/* clang-format off */
#define BB_ODBC_FUNCTIONS(F) \
    F(SQLAllocHandle) F(SQLBindParameter) F(SQLCancel) F(SQLDescribeCol) F(SQLDisconnect) F(SQLDriverConnect) \
    F(SQLEndTran) F(SQLExecDirect) F(SQLExecute) F(SQLFetch) F(SQLFreeHandle) F(SQLFreeStmt) F(SQLGetConnectAttr) \
    F(SQLGetData) F(SQLGetDiagRec) F(SQLGetInfo) F(SQLMoreResults) F(SQLNumResultCols) F(SQLPrepare) F(SQLRowCount) \
    F(SQLSetConnectAttr) F(SQLSetEnvAttr) F(SQLSetStmtAttr)
/* clang-format on */

typedef struct {
#define BB_ODBC_MEMBER(name) __typeof__(name) *(name);
    BB_ODBC_FUNCTIONS(BB_ODBC_MEMBER)
#undef BB_ODBC_MEMBER
    SQLHENV environment;
} bb_odbc_library;

/* Ready once bb_odbc_load has succeeded. */
extern bb_odbc_library bb_odbc;

bool bb_odbc_load(bb_error *error);

/* Fails with the diagnostics of the handle's last call. */
bool bb_odbc_fail(SQLSMALLINT type, SQLHANDLE handle, bb_error *error);

/* ODBC passes a number where it asks for a pointer. */
#define BB_ODBC_NUMBER(number) ((SQLPOINTER)(SQLULEN)(number))

#endif
