<?xml version="1.0" encoding="UTF-8"?>
<ps_hwpc_eventlist class="PAPI" domain="user">
  <ps_hwpc_event type="preset" name="PAPI_FP_OPS"/>
  <ps_hwpc_event type="native" name="page-faults"/>
</ps_hwpc_eventlist>
