"""Telling other systems the outcomes of reports, as the Standard Webhooks specification describes."""
