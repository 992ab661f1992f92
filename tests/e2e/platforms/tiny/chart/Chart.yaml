apiVersion: v2
name: tiny
description: Renders the list `objects` of its values.
version: 1.0.0
