// Gets adapters into a native process.
//
// The initializer of every library starts by calling __gmon_start__, if anything defines it. The
// agent does, and so meets each library once it is relocated and before its constructors run,
// however it was loaded. Wrapping dlopen would not do: its search path depends on its caller.
#pragma once

// Before any library but the agent is initialized.
void adapters_start(void);
