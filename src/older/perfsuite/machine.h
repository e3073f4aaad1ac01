// The element machineinfo of a report, for this machine. What cannot be found out is left out.
#pragma once

#include "older/perfsuite/xml.h"

void machine_describe(xmlNode *parent);
