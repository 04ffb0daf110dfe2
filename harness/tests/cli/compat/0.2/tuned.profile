qcoll-profile 2
version 0.2.0
cpu Intel(R) Xeon(R) Processor (family 6 model 207)
isa scalar

job op=all-reduce ranks=2 workers=1 format=int8/pt in=codes place=numa
  elements=1024..16384 chunk=1K active-workers=1 algorithm=two-shot store=auto # edited
  elements=16385..262144 chunk=auto active-workers=auto algorithm=hand-over store=stream # edited

kernel op=quantize ranks=1 workers=1 in=bf16 out=int8/pt
  elements=1024..16384 prefetch=4K block=512 store=stream # edited
  elements=16385..262144 prefetch=auto block=auto store=auto # 296 us at 64K

end
