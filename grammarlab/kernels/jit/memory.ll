; The functions with which numba's code allocates arrays and lists, so that it runs without numba.
; That code counts references in the record's first field, and finds the data in its fourth.

%record = type { i64, ptr, ptr, ptr } ; references, finalizer, allocated block, aligned data

@grammarlab_out_of_memory = external global i8
declare ptr @PyMem_RawMalloc(i64)
declare ptr @PyMem_RawRealloc(ptr, i64)
declare void @PyMem_RawFree(ptr)

define ptr @new_record(i64 %size, i64 %align, ptr %finalizer) {
  %spare = sub i64 %align, 1
  %room = add i64 %size, %spare
  %block = call ptr @PyMem_RawMalloc(i64 %room)
  %record = call ptr @PyMem_RawMalloc(i64 32)
  %no_block = icmp eq ptr %block, null
  %no_record = icmp eq ptr %record, null
  %failed = or i1 %no_block, %no_record
  br i1 %failed, label %refuse, label %fill
refuse:
  call void @PyMem_RawFree(ptr %block)
  call void @PyMem_RawFree(ptr %record)
  store i8 1, ptr @grammarlab_out_of_memory
  ret ptr null
fill:
  %address = ptrtoint ptr %block to i64
  %negated = sub i64 0, %address
  %skip = and i64 %negated, %spare
  %data = getelementptr i8, ptr %block, i64 %skip
  %with_finalizer = insertvalue %record { i64 1, ptr null, ptr null, ptr null }, ptr %finalizer, 1
  %with_block = insertvalue %record %with_finalizer, ptr %block, 2
  %whole = insertvalue %record %with_block, ptr %data, 3
  store %record %whole, ptr %record
  ret ptr %record
}

define ptr @NRT_Allocate(i64 %size) {
  %block = call ptr @PyMem_RawMalloc(i64 %size)
  ret ptr %block
}

define void @NRT_Free(ptr %block) {
  call void @PyMem_RawFree(ptr %block)
  ret void
}

define ptr @NRT_MemInfo_alloc(i64 %size) {
  %record = call ptr @new_record(i64 %size, i64 1, ptr null)
  ret ptr %record
}

define ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %align) {
  %wide = zext i32 %align to i64
  %record = call ptr @new_record(i64 %size, i64 %wide, ptr null)
  ret ptr %record
}

define ptr @NRT_MemInfo_new_varsize_dtor(i64 %size, ptr %finalizer) {
  %record = call ptr @new_record(i64 %size, i64 1, ptr %finalizer)
  ret ptr %record
}

define ptr @NRT_MemInfo_varsize_realloc(ptr %record, i64 %size) {
  %block_field = getelementptr %record, ptr %record, i32 0, i32 2
  %data_field = getelementptr %record, ptr %record, i32 0, i32 3
  %old = load ptr, ptr %block_field
  %new = call ptr @PyMem_RawRealloc(ptr %old, i64 %size)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %refuse, label %move
refuse:
  store i8 1, ptr @grammarlab_out_of_memory
  ret ptr null
move:
  store ptr %new, ptr %block_field
  store ptr %new, ptr %data_field
  ret ptr %new
}

define void @NRT_MemInfo_call_dtor(ptr %record) {
  %whole = load %record, ptr %record
  %finalizer = extractvalue %record %whole, 1
  %block = extractvalue %record %whole, 2
  %plain = icmp eq ptr %finalizer, null
  br i1 %plain, label %free, label %finalize
finalize:
  call void %finalizer(ptr %block)
  br label %free
free:
  call void @PyMem_RawFree(ptr %block)
  call void @PyMem_RawFree(ptr %record)
  ret void
}
